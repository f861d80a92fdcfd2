"""The panel that shows what an agent is thinking."""
