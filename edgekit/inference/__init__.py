"""What every detector shares: input forms, tiles, the pyramid and the cache of loaded models."""
