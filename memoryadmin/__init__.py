"""A dashboard that governs what LangGraph agents remember about people."""
