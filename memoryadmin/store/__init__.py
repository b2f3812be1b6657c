"""The only code that touches LangGraph's tables. It names their schema in every statement."""
