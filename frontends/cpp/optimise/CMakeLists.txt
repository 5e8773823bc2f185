find_package(Eigen3 3.4 REQUIRED NO_MODULE)

target_sources(wholestep_api PRIVATE
  adam.cpp curvature.cpp damped_step.cpp dense_model.cpp domain.cpp layout.cpp lbfgs.cpp levenberg_marquardt.cpp
  line_search.cpp loss.cpp monitor.cpp product_model.cpp residuals.cpp units.cpp)
target_link_libraries(wholestep_api PRIVATE Eigen3::Eigen)
