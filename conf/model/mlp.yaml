# For your own table, what is null here is chosen among the networks of networks.yaml, unless hidden
# or _target_ is given. A built-in problem brings its own layers. See fallbacks.yaml for the rest.
hidden: null # layer widths, such as [32,16]
activation: null # tanh, sigmoid, relu, leaky_relu, elu, gelu, silu, softplus or softsign
ramps: null # piecewise-linear inputs beside each number; 0 for none
init: pytorch # or glorot, or uniform in [-1, 1]
_target_: null # your own function(inputs, outputs, ...) -> module; further keys are its arguments
