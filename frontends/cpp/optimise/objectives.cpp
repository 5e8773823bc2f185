#include "frontends/cpp/optimise/objectives.h"

#include "frontends/cpp/promotion.h"

namespace wholestep::optimise {

Point Loss::evaluate(Vector x) {
  const auto [loss, gradient] = objective_(unknowns_.unpack(x));
  ++evaluations_;
  if (loss.ndim() != 0 || ir::is_complex(loss.dtype())) {
    caller_.reject_result(fmt::format("the loss must be a real scalar, not {}", to_string(loss.state()->type)));
  }
  epsilon_ = std::max(epsilon_, detail::epsilon_of(loss.dtype()));
  return {std::move(x), loss.item(caller_.where), unknowns_.pack(gradient, "the gradient")};
}

Vector Residuals::evaluate(const Vector& x) {
  const Leaves residuals = functions_.residuals(unknowns_.unpack(x));
  ++evaluations_;
  if (!layout_) layout_.emplace(residuals, "the residuals", caller_);
  return layout_->pack(residuals, "a later evaluation");
}

std::unique_ptr<LinearModel> Residuals::linearise(const Vector& x, const Vector& residuals) const {
  const Leaves point = unknowns_.unpack(x);
  if (functions_.jacobian) return dense_model(assemble(functions_.jacobian(point)), residuals);
  const auto forward = [this, point](const Vector& v) {
    return layout_->pack(functions_.forward(point, unknowns_.unpack(v)), "the forward product");
  };
  const auto reverse = [this, point](const Vector& u) {
    return unknowns_.pack(functions_.reverse(point, layout_->unpack(u)), "the reverse product");
  };
  return product_model(forward, reverse, residuals, max_inner_iterations_);
}

void Residuals::check_block(const Tensor& block, std::size_t residual, std::size_t unknown) const {
  const ir::Type& rows = layout_->types()[residual];
  const ir::Type& columns = unknowns_.types()[unknown];
  if (ir::is_complex(rows.dtype) || ir::is_complex(columns.dtype) || ir::is_complex(block.dtype())) {
    caller_.reject_result("a Jacobian is for real residuals of real unknowns; JacobianProducts takes complex ones");
  }
  Shape expected = rows.shape;
  expected.insert(expected.end(), columns.shape.begin(), columns.shape.end());
  if (block.shape() == expected) return;
  caller_.reject_result(
      fmt::format("the Jacobian of tensor {} of the residuals by tensor {} of the unknowns must have shape {}, not {}",
                  residual, unknown, to_string(expected), to_string(block.shape())));
}

Vector Residuals::assemble(const Leaves& blocks) const {
  const std::size_t down = layout_->types().size();
  const std::size_t across = unknowns_.types().size();
  if (blocks.size() != down * across) {
    caller_.reject_result(fmt::format("the Jacobian has {} tensors, but {} of residuals by {} of unknowns need {}",
                                      blocks.size(), down, across, down * across));
  }
  Vector matrix(layout_->size() * unknowns_.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::size_t residual = i / across;
    const std::size_t unknown = i % across;
    check_block(blocks[i], residual, unknown);
    const Array block = blocks[i].array(caller_.where).astype(DType::float64);
    const std::size_t width = unknowns_.types()[unknown].size();
    const double* source = block.values<double>().data();
    for (std::size_t row = layout_->offset(residual); row < layout_->offset(residual + 1); ++row, source += width) {
      std::copy_n(source, width, matrix.data() + row * unknowns_.size() + unknowns_.offset(unknown));
    }
  }
  return matrix;
}

}  // namespace wholestep::optimise
