"""A search for an algorithm's settings: Optuna proposes them, and the workers of a study train them."""
