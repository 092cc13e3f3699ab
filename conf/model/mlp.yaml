hidden: null # layer widths, such as [32,16]; null for a built-in problem's own, else that of fallbacks.yaml
activation: tanh # sigmoid, relu, leaky_relu, elu, gelu, silu, softplus or softsign
init: pytorch # or glorot, or uniform in [-1, 1]
_target_: null # your own function(inputs, outputs, ...) -> module; further keys are its arguments
