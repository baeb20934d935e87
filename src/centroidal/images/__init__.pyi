from .grouping import Groups as Groups
from .grouping import group as group
from .quantizing import Quantized as Quantized
from .quantizing import quantize as quantize
from .segmenting import Regions as Regions
from .segmenting import segment as segment
from .words import VisualWords as VisualWords
