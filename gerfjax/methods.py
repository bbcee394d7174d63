"""Every named method, as a recipe of the built-in plugins, which importing this registers."""

import gerfjax.features.energy
import gerfjax.metrics.lda
import gerfjax.metrics.two_dimensional
import gerfjax.transforms.entropy
import gerfjax.transforms.gabor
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
