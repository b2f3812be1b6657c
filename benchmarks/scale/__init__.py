"""memoryadmin beside LangGraph's own API and plain SQL, on a store of any size. See docs/performance.md."""
