"""Link prediction: candidates are found by paths and by similar properties, and a GCN ranks them."""
