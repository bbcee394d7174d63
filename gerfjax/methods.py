"""Every named method, as a recipe of the built-in plugins, which importing this registers."""

import gerfjax.features.energy
import gerfjax.features.two_point
import gerfjax.metrics.lda
import gerfjax.metrics.networks
import gerfjax.metrics.random_subspaces
import gerfjax.metrics.strips
import gerfjax.metrics.two_dimensional
import gerfjax.metrics.two_point
import gerfjax.transforms.entropy
import gerfjax.transforms.gabor
import gerfjax.transforms.geometry
import gerfjax.transforms.gerf  # noqa: F401
from gerfjax.registry import register_method

# Li et al. 2018: intensity transforms
register_method("gei", "gei/euclidean", "Gait energy image")
register_method("geni", "gei/geni/euclidean", "Gait entropy image")
register_method("masked_gei", "gei/mask/euclidean", "The GEI where its entropy is high")
register_method("global_gerf", "gei/global_gerf/euclidean", "One learned response")
register_method("sd_gerf", "gei/sd_gerf/euclidean", "Ten learned responses that vary by row")

# Li et al. 2018: with spatial metric learning
register_method("gei_lda", "gei/lda", "GEI with PCA + LDA")
register_method("gei_2dlda", "gei/2dlda", "GEI with 2DPCA + 2DLDA")
register_method("gabor_gei", "gei/gabor/2dlda", "Gabor GEI with 2DPCA + 2DLDA")
register_method("gabor_global_gerf", "gei/global_gerf/gabor/2dlda", "Global GERF, Gabor, 2DLDA")
register_method("gabor_sd_gerf", "gei/sd_gerf/gabor/2dlda", "The GERF paper's full method")

# Lombardi et al. 2013, and our whitened version
register_method("tpg", "tpg/aligned", "Two-Point Gait, Euclidean")
register_method("tpg_metric", "tpg/pair_weights", "Two-Point Gait with learned pair weights")
register_method("tpg_gei", "tpg_metric@0.55+gei@0.45", "Two-Point Gait fused with the GEI")
register_method(
    "tpg_gei_lda", "tpg_metric@0.55+gei_lda@0.45", "Two-Point Gait fused with GEI + LDA"
)
register_method(
    "tpg_whitened",
    "tpg:blur=1:damping=0.1/fold_steps/strips",
    "Ours: Two-Point Gait, folded and whitened",
)

# The GERF paper's rivals, and its future work
register_method("fdf", "fdf/euclidean", "Frequency-domain features")
register_method("gabor_rsm", "gei/gabor/rsm", "Gabor GEI with voting random subspaces; no EER")
register_method("geinet", "gei/geinet", "A small convolutional network on the GEI")
register_method("deep_gerf", "gei/deep_gerf", "That network behind a trainable SD-GERF layer")

_TEXTURE = "phases/straighten/gabor:scales=4:orientations=4:window=13:sigma=1/pool_bank"
register_method("best", f"{_TEXTURE}/strips", "Ours, recommended: whitened strips of Gabor texture")
register_method("untrained", f"{_TEXTURE}/extremities", "The features of best, with nothing to fit")
