name: nse
