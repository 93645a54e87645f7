"""What the pipeline keeps between requests."""

from abovefold.config import FeatureConfig, PipelineConfig
from abovefold.model.scorer import Scorer
from abovefold.pipeline.keyword_filter import KeywordFilterCache
from abovefold.pipeline.prior_scores import PriorScoreCache


class PipelineContext:
    """The scorer, the configuration, and caches of data derived from the catalog."""

    def __init__(
        self, scorer: Scorer, feature_config: FeatureConfig, config: PipelineConfig
    ) -> None:
        self.scorer = scorer
        self.feature_config = feature_config
        self.config = config
        self.prior_scores = PriorScoreCache(scorer, feature_config, config.retrieval)
        self.keyword_filters = KeywordFilterCache()
