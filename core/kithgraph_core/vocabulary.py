EMAIL_ADDRESS = r"\S+@\S+\.\w+"
COLOURS = {"white", "black"}
