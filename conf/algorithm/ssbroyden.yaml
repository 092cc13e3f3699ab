_target_: harness.algorithms.ssbroyden.SelfScaledBroyden
