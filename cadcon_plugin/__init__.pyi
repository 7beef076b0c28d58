from .augmenters.base import Augmenter as Augmenter
from .augmenters.base import FitContext as FitContext
from .data.example import Example as Example
from .data.example import Span as Span
from .data.example import Variant as Variant
from .data.prediction import Prediction as Prediction
from .errors import CadconError as CadconError
from .llm.base import LanguageModel as LanguageModel
from .models.base import Model as Model
from .models.batch import Batch as Batch
from .models.batch import Loss as Loss
from .models.batch import Output as Output
from .models.prompts.template import Template as Template
from .models.prompts.verbalizer import Verbalizer as Verbalizer
from .models.wrapper import ModelWrapper as ModelWrapper
from .readers.base import DatasetReader as DatasetReader
from .reports.report import Report as Report
from .statements.finding import Statement as Statement
from .statements.finding import find_statements as find_statements
from .sweeps.sweep import sweep as sweep
from .text.taggers import Tagger as Tagger
from .training.pipeline import train as train
from .training.run import Run as Run
from .training.run import load as load

__version__: str
