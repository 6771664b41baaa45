"""Ranking the index by a query: clauses give hits, which are combined, filtered and ranked in SQL."""
