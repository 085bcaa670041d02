"""Class-balanced logistic regression, solved by L-BFGS."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.optimize
from scipy.special import log_softmax

from zoo.training.scores import balancing_weights

Weights = tuple[np.ndarray, np.ndarray]


class LinearProblem:
    """Features and labels, centred and scaled so that one range of penalties suits any backbone.

    A `start`, which is a kernel and a bias, is added to the solution and bears no penalty.
    """

    def __init__(
        self, features: np.ndarray, labels: Sequence[int], classes: int, start: Weights | None = None
    ) -> None:
        self._start = start or (np.zeros(1, np.float32), np.zeros(1, np.float32))
        self._offsets = features @ start[0] + start[1] if start else 0
        self._labels, self._weights = np.asarray(labels), balancing_weights(labels) / len(labels)
        self._mean = features.mean(0)
        centred = features - self._mean
        variance = np.square(centred).mean(0)
        # The floor keeps a channel that is nearly constant from being blown up into noise.
        # A start reads features of another kind, whose size says nothing about the others'.
        floor = np.maximum(variance, np.median(variance)) if start else variance.mean()
        self._scale = 1 / np.sqrt((variance + floor + 1e-12) * len(variance))
        self._inputs = centred * self._scale
        self._basis = None
        if len(features) < features.shape[1]:
            # The solution lies in the span of the clips, which is the smaller space.
            self._basis, triangle = np.linalg.qr(self._inputs.T)
            self._inputs = np.ascontiguousarray(triangle.T)
        self._solution = np.zeros((self._inputs.shape[1] + 1, classes))

    def solve(
        self, penalty: float, steps: int, on_step: Callable[[np.ndarray, np.ndarray], None] | None = None
    ) -> Weights:
        """The kernel and bias for the raw features. Each solution starts from the last."""
        shape = self._solution.shape
        result = scipy.optimize.minimize(
            self._objective,
            self._solution.ravel(),
            args=(penalty,),
            jac=True,
            method="L-BFGS-B",
            callback=(lambda flat: on_step(*self._unscale(flat.reshape(shape)))) if on_step else None,
            options={"maxiter": steps, "ftol": 1e-6},
        )
        self._solution = result.x.reshape(shape)
        return self._unscale(self._solution)

    def _objective(self, flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        solution = flat.reshape(self._solution.shape).astype(np.float32)
        kernel, bias = solution[:-1], solution[-1]
        log_scores = log_softmax(self._inputs @ kernel + bias + self._offsets, 1)
        truth = np.arange(len(self._labels)), self._labels
        loss = -self._weights @ log_scores[truth].astype(float) + penalty / 2 * np.square(kernel).sum(
            dtype=float
        )
        errors = np.exp(log_scores)
        errors[truth] -= 1
        errors *= self._weights[:, None]
        return loss, np.vstack([self._inputs.T @ errors + penalty * kernel, errors.sum(0)]).ravel().astype(
            float
        )

    def _unscale(self, solution: np.ndarray) -> Weights:
        kernel = solution[:-1].astype(np.float32)
        kernel = (kernel if self._basis is None else self._basis @ kernel) * self._scale[:, None]
        bias = (solution[-1] - self._mean @ kernel).astype(np.float32)
        return kernel + self._start[0], bias + self._start[1]
