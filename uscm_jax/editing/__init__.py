"""Suggesting, diagnosing and revising."""
