"""The JSON routes of the graph (`/v1`) and of boards (`/api/boards`), and their OpenAPI document."""
