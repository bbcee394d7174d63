"""The metric that learns nothing and changes nothing."""

from gerfjax.core.registry import register_metric


@register_metric("euclidean")
class Euclidean:
    """Euclidean distance between templates."""
