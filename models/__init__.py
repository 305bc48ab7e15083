"""Mathematics alone: response models, model selection, state-trace analysis and STST."""
