"""Every named method, composed of the built-in plugins, which importing this registers."""

import functools

from gerfjax.core.method import chain, fuse
from gerfjax.core.registry import register_method
from gerfjax.features.edges import edges
from gerfjax.features.energy import fdf, gei, phases, ssgei
from gerfjax.features.sequence import frames
from gerfjax.features.two_point import TwoPointGait
from gerfjax.metrics.body_parts import BodyParts
from gerfjax.metrics.euclidean import Euclidean
from gerfjax.metrics.lda import Lda
from gerfjax.metrics.networks import DeepGerf, GeiNet
from gerfjax.metrics.random_subspaces import RandomSubspaces
from gerfjax.metrics.ranked import JointIntensity, RankingSvm
from gerfjax.metrics.self_taught import SelfTaught
from gerfjax.metrics.strips import Extremities, Strips
from gerfjax.metrics.tensors import Csa, Dater
from gerfjax.metrics.two_dimensional import TwoDimensionalLda
from gerfjax.metrics.two_point import Aligned, PairWeights
from gerfjax.metrics.view_maps import AcrossViews
from gerfjax.transforms.entropy import geni, mask
from gerfjax.transforms.gabor import Gabor
from gerfjax.transforms.geometry import PoolBank, fold_steps, straighten
from gerfjax.transforms.gerf import GlobalGerf, SdGerf
from gerfjax.transforms.set_net import SetNet
from gerfjax.transforms.view_gerf import ViewSdGerf

_GEI, _GEI_LDA = chain(gei, Euclidean()), chain(gei, Lda())
_TPG_METRIC = chain(TwoPointGait(), PairWeights())
_GABOR_2DLDA = Gabor(), TwoDimensionalLda()
_TEXTURE = phases, straighten, Gabor(scales=4, orientations=4, window=13, sigma=1), PoolBank()

# Li et al. 2018: intensity transforms
register_method("gei", _GEI, "Gait energy image")
register_method("geni", chain(gei, geni, Euclidean()), "Gait entropy image")
register_method("masked_gei", chain(gei, mask, Euclidean()), "The GEI where its entropy is high")
register_method("global_gerf", chain(gei, GlobalGerf(), Euclidean()), "One learned response")
register_method("sd_gerf", chain(gei, SdGerf(), Euclidean()), "Ten responses that vary by row")

# Li et al. 2018: with spatial metric learning
register_method("gei_lda", _GEI_LDA, "GEI with PCA + LDA")
register_method("gei_2dlda", chain(gei, TwoDimensionalLda()), "GEI with 2DPCA + 2DLDA")
register_method("gabor_gei", chain(gei, *_GABOR_2DLDA), "Gabor GEI with 2DPCA + 2DLDA")
register_method("gabor_global_gerf", chain(gei, GlobalGerf(), *_GABOR_2DLDA), "The same after GERF")
register_method("gabor_sd_gerf", chain(gei, SdGerf(), *_GABOR_2DLDA), "The GERF paper's method")

_VIEW_GERF = chain(gei, ViewSdGerf(), Gabor(), PoolBank(side=4), AcrossViews())
register_method("view_gerf", _VIEW_GERF, "Ours: its responses and bank, mapped across views")

# Lombardi et al. 2013, and our whitened version
register_method("tpg", chain(TwoPointGait(), Aligned()), "Two-Point Gait, Euclidean")
register_method("tpg_metric", _TPG_METRIC, "Two-Point Gait with learned pair weights")
register_method("tpg_gei", fuse(_TPG_METRIC, _GEI, weights=(0.55, 0.45)), "That, fused with a GEI")
register_method("tpg_gei_lda", fuse(_TPG_METRIC, _GEI_LDA, weights=(0.55, 0.45)), "Or with its LDA")
_TPG_WHITENED = chain(TwoPointGait(blur=1, damping=0.1), fold_steps, Strips())
register_method("tpg_whitened", _TPG_WHITENED, "Ours: Two-Point Gait, folded and whitened")

# The GERF paper's rivals, and its future work
register_method("fdf", chain(fdf, Euclidean()), "Frequency-domain features")
register_method("part_fdf", chain(fdf, BodyParts()), "Those by part, with adaptive weights")
register_method("gei_csa", chain(gei, Csa()), "GEI with concurrent subspace analysis")
register_method("gei_dater", chain(gei, Dater()), "That, then tensor discriminant analysis")
register_method("gei_rank_svm", chain(gei, RankingSvm()), "Pixel weights from a ranking SVM")
register_method("jis_ml", chain(gei, JointIntensity()), "Learned weights of pixels and grey levels")
register_method("ssgei", chain(ssgei, *_GABOR_2DLDA), "Single-support GEI, for changes of speed")
register_method("gabor_rsm", chain(gei, Gabor(), RandomSubspaces()), "Voting subspaces; no EER")
register_method("geinet", chain(gei, GeiNet()), "A small convolutional network on the GEI")
register_method("deep_gerf", chain(gei, DeepGerf()), "That network behind a trainable SD-GERF")

_BEST = chain(functools.partial(edges, doubt=1.5), AcrossViews())
register_method("best", _BEST, "Ours, recommended: outlines from any angle")
_SET_NET = chain(frames, SetNet(), AcrossViews())
register_method("set_net", _SET_NET, "Ours: a network over the frames, mapped across views")
_NARROW_NET = SetNet(steps=8000, width=64, crop=9, stride=3, classifier=1)
_BEST_DEEP = fuse(_SET_NET, chain(frames, _NARROW_NET, AcrossViews()), _BEST, weights=(0.5, 0.3, 1))
register_method("best_deep", _BEST_DEEP, "Ours, the most accurate: best, fused with two set_nets")
register_method("self_taught", chain(edges, SelfTaught()), "Outlines, taught by the gallery")
register_method("gabor_strips", chain(*_TEXTURE, Strips()), "Ours, from the side: Gabor texture")
register_method("untrained", chain(*_TEXTURE, Extremities()), "That texture, with nothing to fit")
