"""What a network inherits, so that it need only say what it computes."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Float, Int

from gerfjax.core.arrays import Array, unit
from gerfjax.core.errors import require, unknown
from gerfjax.core.plugins import History
from gerfjax.core.table import Frames, read_rows
from gerfjax.training import descent, losses, sampling
from gerfjax.training.augmentation import redressed
from gerfjax.training.batches import Batches
from gerfjax.training.descent import Trained
from gerfjax.training.progress import code_of, in_floats

SCHEDULES = ("cosine", "steps", "constant")


@dataclasses.dataclass(frozen=True)
class Network:
    """The base of a transform or metric that is trained by gradient descent.

    A subclass defines `init` and `forward`. It may also replace `augment`, `logits` and
    `optimiser`. Each step draws `people` subjects and `walks` walks of each, and lowers

        pair loss + classifier · cross-entropy of naming the subject

    Attributes:
        rate: The highest learning rate, which is reached after the share `warmup` of the steps.
        schedule: How it then falls: `cosine`, `steps` (to a tenth, twice) or `constant`.
        decay: Of the weights.
        crop: How many frames to take of a `Frames` template, `stride` apart, from a fresh start.
        loss: Over pairs: `contrastive` at a `temperature`, `triplet` with a `margin`, or `none`.
        held_out: The share of the training subjects who only show how training is going.

    Examples:
        >>> class Linear(gerfjax.Network):
        ...     def init(self, key, template):
        ...         return 0.01 * jax.random.normal(key, (template.size, 8))
        ...     def forward(self, weights, template, key):
        ...         return template.ravel() @ weights
        >>> model = gerfjax.fit_model(gerfjax.chain("gei", Linear(steps=5)), geis, subjects)
        >>> model.distances(geis, geis).shape
        (12, 12)
    """

    steps: int = 1000
    rate: float = 1e-3
    _: dataclasses.KW_ONLY
    schedule: str = "cosine"
    warmup: float = 0.05
    decay: float = 0.05
    people: int = 8
    walks: int = 4
    crop: int = 9
    stride: int = 3
    loss: str = "contrastive"
    temperature: float = 0.2
    margin: float = 0.2
    classifier: float = 1.0
    held_out: float = 0.05

    wants_checkpoints: ClassVar[bool] = True
    # Quicker on a CPU, where a walk then stays in the cache, but only with `convolution.convolve`.
    walk_by_walk: ClassVar[bool] = False

    def __post_init__(self) -> None:
        positive = self.steps, self.rate, self.crop, self.stride, self.temperature
        require(min(positive) > 0, "steps, rate, crop, stride and temperature must be over 0.")
        require(min(self.people, self.walks) > 1, "people and walks must each be at least 2.")
        others = self.decay, self.margin, self.classifier
        require(min(others) >= 0, "decay, margin and classifier cannot be negative.")
        shares = self.warmup, self.held_out
        require(all(0 <= one <= 0.5 for one in shares), "warmup and held_out are from 0 to 0.5.")
        if self.schedule not in SCHEDULES:
            raise unknown("schedule", self.schedule, SCHEDULES)
        if self.loss not in losses.NAMES:
            raise unknown("loss", self.loss, losses.NAMES)
        require(self.classifier or self.loss != "none", "Give a loss, or a classifier over 0.")
        for name in ("init", "forward"):
            is_own = getattr(type(self), name) is not getattr(Network, name)
            require(is_own, f"A network needs a method named {name}.")

    def init(self, key: Array, template: Any) -> Any:
        """The starting weights, as any pytree, for templates like this one."""
        raise NotImplementedError

    def forward(self, weights: Any, template: Any, key: Array | None) -> Float[Array, "..."]:
        """One walk's code: a vector, or a row for each part of the body.

        In training it gets a crop and a key, for dropout. Afterwards it gets the whole padded walk
        and None. Eight-bit values arrive as floats in [0, 1].
        """
        raise NotImplementedError

    def augment(self, template: Any, key: Array) -> Any:
        """A training template, changed at random. Silhouettes get shifts, coats and bags."""
        if isinstance(template, Frames) and template.values.ndim == 3:
            return template._replace(values=redressed(template.values, key))
        return template

    def logits(
        self, codes: Float[Array, "walks parts size"], classes: Float[Array, "parts subjects size"]
    ) -> Float[Array, "walks parts subjects"]:
        """How like each subject's learned direction each part is."""
        return losses.cosine_logits(codes, classes)

    def optimiser(self, rates: optax.Schedule) -> optax.GradientTransformation:
        """AdamW."""
        return optax.adamw(rates, weight_decay=self.decay)

    def rates(self) -> optax.Schedule:
        """The learning rate at each step."""
        rising = int(self.warmup * self.steps)
        rest = self.steps - rising
        drops = {rest // 2: 0.1, 3 * rest // 4: 0.1} if self.schedule == "steps" else {}
        later = optax.piecewise_constant_schedule(self.rate, drops)
        if self.schedule == "cosine":
            later = optax.cosine_decay_schedule(self.rate, rest)
        first = optax.linear_schedule(self.rate / (rising + 1), self.rate, max(rising, 1))
        return optax.join_schedules([first, later], [rising])

    def objective(
        self,
        codes: Float[Array, "walks parts size"],
        classes: Float[Array, "parts subjects size"],
        subjects: Int[Array, " walks"],
    ) -> Float[Array, ""]:
        """What a step lowers."""
        total = jnp.zeros(())
        if self.loss == "contrastive":
            total += losses.contrastive(codes, subjects, self.temperature)
        if self.loss == "triplet":
            total += losses.triplet(codes, subjects, self.margin)
        if self.classifier:
            total += self.classifier * losses.cross_entropy(self.logits(codes, classes), subjects)
        return total

    def first_weights(self, batches: Batches, key: Array) -> Any:
        """`init`, for a crop of a training walk."""
        crops = sampling.crops(batches, [0], self.crop, self.stride, [0.0])
        return jax.jit(self.init)(key, in_floats(read_rows(crops, 0)))

    def fit(self, batches: Batches, key: Array) -> Trained:
        """The trained weights, without the classifier that trained them."""
        start_key, key = jax.random.split(key)
        return descent.train(self, self.first_weights(batches, start_key), batches, key)

    def embed(self, state: Trained, template: Any) -> Float[Array, "parts size"]:
        """Each part of the code, about the training walks' mean and at length one."""
        return unit(code_of(self, state.weights, template, None) - state.centre)

    def transform(self, state: Trained, template: Any) -> Float[Array, "parts size"]:
        """The embedding, for later steps to work on."""
        return self.embed(state, template)

    def training_history(self, state: Trained) -> History:
        """How training went, for the report."""
        return state.history
