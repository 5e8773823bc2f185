wholestep_test(plasma KEEP_KERNELS LIBRARIES wholestep_test_numbers wholestep::workflows wholestep::io SOURCES
  hasegawa_wakatani_test.cpp drbx_models_test.cpp nine_field_test.cpp)

add_subdirectory(fci)
