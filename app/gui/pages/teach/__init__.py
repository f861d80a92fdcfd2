"""The Teach tab: a page for each way of teaching an agent without a reward."""
