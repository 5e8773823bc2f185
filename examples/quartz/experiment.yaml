# Recovers the structure of quartz from a disturbed one:  wholestep refine examples/quartz
#
# The data are SYNTHETIC. This makes them again, for a crystal 600 Å thick:
#   wholestep simulate examples/quartz --set inputs.structure=quartz.cif --set sample.thicknesses=600 \
#     --frames 16 --step 6
name: quartz
inputs:
  structure: disturbed.cif
  exp_data: quartz_synthetic.cif_pets
sample:
  thicknesses: [550]
blochwave:
  g_max: 2.0
preprocess:
  optimize_thickness: false
  optimize_orientation: false
loss_metrics:
  residual: wr
refinement:
  optimizer:
    name: lm
