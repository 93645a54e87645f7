"""The model's inputs. Training and serving both compute them here; start at ``assembly``."""
