"""m2cai16-tool-locations (Jin et al. 2018)."""

from lapbench.data.formats.cholec import CholecSet
from lapbench.data.formats.voc import Voc


class M2cai16(Voc, CholecSet):
    """Pascal VOC, on stills numbered at 25 frames a second."""

    name = "m2cai16"
