"""Earlier versions, recent changes, analytics and the review of agents' writes."""
