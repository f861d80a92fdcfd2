"""Other people's Gymnasium environments, as tasks."""
