"""Other people's protocols, each as a thin layer over runs and their events."""
