"""The papers' losses. All compute in float32, whatever the precision of their inputs.

On a replica of `tf.distribute`, each gives its part of a sum over replicas, as Keras's own do.
"""

from zoo.losses.contrastive import Contrastive
from zoo.losses.sequences import FlowStability, TemporalSimilarity
from zoo.losses.transfer import Cosine, MultiKernelMMD

__all__ = ["Contrastive", "Cosine", "FlowStability", "MultiKernelMMD", "TemporalSimilarity"]
