# @package _global_
# Rows against inputs. A run gets eight seconds, so the large cells ask who does most in equal time.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.inputs: 10,100,1000
      data.rows: 100,1000,10000,100000,1000000

dataset: teacher
model: {hidden: [10]}
repeats: 5
stop: {max_seconds: 8, patience: 50}
algorithms: ${oc.select:'vars.r${data.rows}_i${data.inputs}',${vars.all}}

vars:
  all: [gd, cg, bfgs, lbfgs, lm, sgd, adam]
  # Here one epoch of LM would take about the whole allowance, or many times it.
  r10000_i1000: &without_lm [gd, cg, bfgs, lbfgs, sgd, adam]
  r100000_i1000: *without_lm
  r1000000_i1000: *without_lm
race: false # a full benchmark
final: none
