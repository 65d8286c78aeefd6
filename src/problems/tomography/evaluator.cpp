#include "tomography/evaluator.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

bool ScanEvaluator::forward(std::size_t i, View x, std::span<double> out) {
  pass({&i, 1}, x, {}, Company::none, [&](std::size_t /*i*/, std::span<double> values) {
    std::ranges::copy(values, out.begin());
  });
  return true;
}

bool ScanEvaluator::add_adjoint(std::size_t i, View /*x*/, std::span<const double> w,
                                MutableView out) {
  std::vector<double> used(w.begin(), w.end());
  own_.leave_out(i, used);
  back_project(i, used, out);
  return true;
}

void ScanEvaluator::weigh(std::size_t i, std::span<double> r) {
  if (!own_.gains.empty()) fourier_.filter(r, own_.gains);
  own_.leave_out(i, r);
}

std::size_t ScanEvaluator::abreast(std::span<const std::size_t> equations) const {
  const auto& places = own_.views.places;
  const auto [first_row, view] = places[equations.front()];
  std::size_t count = 1;
  while (count < equations.size() &&
         places[equations[count]] == Views::Place{first_row + count, view} &&
         own_.bunch_of(first_row + count) == own_.bunch_of(first_row))
    ++count;
  return count;
}

std::vector<std::size_t> ScanEvaluator::all_equations() const {
  std::vector<std::size_t> equations(shard.size());
  std::iota(equations.begin(), equations.end(), 0);
  return equations;
}

std::optional<std::size_t> ScanEvaluator::forward_all(View x, const Take& take) {
  pass(all_equations(), x, {}, Company::none, take);
  return std::nullopt;
}

Measurement ScanEvaluator::sweep(View x, MutableView gradient) {
  Measurement total;
  pass(all_equations(), x, gradient, Company::if_faster,
       [&](std::size_t i, std::span<double> values) {
         const Squares squares = weigh_residual(i, values);
         total.residual_square += squares.plain;
         total.weighted_square += squares.weighted;
       });
  return total;
}

std::size_t ScanEvaluator::add_responses(std::span<const std::size_t> equations, View x,
                                         const Response& respond, MutableView out,
                                         Company company) {
  pass(equations, x, out, company, [&](std::size_t i, std::span<double> values) {
    respond_in_place(respond, i, values);
    own_.leave_out(i, values);
  });
  return 0;
}

std::size_t ScanEvaluator::add_responses(std::span<const std::size_t> equations, View x,
                                         const Response& respond, MutableView out) {
  return add_responses(equations, x, respond, out, Company::none);
}

std::size_t ScanEvaluator::add_responses_in_company(std::span<const std::size_t> equations, View x,
                                                    const Response& respond, MutableView out) {
  return add_responses(equations, x, respond, out, Company::always);
}

}  // namespace psgd
