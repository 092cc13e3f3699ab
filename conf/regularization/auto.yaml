# Chosen with the network, if that is chosen; otherwise none.
name: auto
