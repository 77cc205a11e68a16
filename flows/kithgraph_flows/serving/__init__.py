"""Running unattended: the deployment, the watcher and the retraining rule."""
