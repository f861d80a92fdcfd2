"""PPO does not learn with these settings. Change them until it balances the pole within 30,000 steps."""

EXERCISE = "quick-cartpole"

SETTINGS = {"learning_rate": 5.0}

# ---- Teacher only: the starter ends here ----

answer = {"learning_rate": 0.003}
ABOUT = "Tuning PPO on a budget"
RUN = {"task": "cartpole", "algorithm": "ppo"}
PARTS = {
    "It learns": {"points": 1, "score": 200, "steps": 30_000},
    "It balances": {"points": 2, "score": 450, "steps": 30_000},
}
