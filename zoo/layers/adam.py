"""Keras's Adam, with each variable updated by one TensorFlow kernel in place of a dozen."""

import keras
from keras import ops

from zoo.layers.shapes import Tensor


@keras.saving.register_keras_serializable(package="zoo")
class FusedAdam(keras.optimizers.Adam):
    """Takes Adam's arguments and makes its updates. With a `weight_decay`, they are AdamW's.

    Example:
        model.compile(FusedAdam(1e-4), model.loss)
    """

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if keras.backend.backend() != "tensorflow" or self.amsgrad:
            return super().update_step(gradient, variable, learning_rate)
        import tensorflow as tf

        place = self._get_variable_index(variable)
        stored = variable.value if isinstance(variable, keras.Variable) else variable
        rate, step, beta_1, beta_2, epsilon = (
            ops.convert_to_tensor(number, variable.dtype)
            for number in (learning_rate, self.iterations + 1, self.beta_1, self.beta_2, self.epsilon)
        )
        tf.raw_ops.ResourceApplyAdam(
            var=stored.handle,
            m=self._momentums[place].value.handle,
            v=self._velocities[place].value.handle,
            beta1_power=beta_1**step,
            beta2_power=beta_2**step,
            lr=rate,
            beta1=beta_1,
            beta2=beta_2,
            epsilon=epsilon,
            grad=tf.cast(tf.convert_to_tensor(gradient), variable.dtype),
        )
        return None

    def _clip_gradients(self, grads: list[Tensor]) -> list[Tensor]:
        if keras.backend.backend() != "tensorflow" or not self.global_clipnorm:
            return super()._clip_gradients(grads)
        import tensorflow as tf

        return tf.clip_by_global_norm(grads, self.global_clipnorm)[0]  # it makes no squared copies
