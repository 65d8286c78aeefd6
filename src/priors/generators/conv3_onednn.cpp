#include <dlfcn.h>

#include <dnnl.hpp>

#include "generators/conv3.hpp"

namespace psgd {
namespace {

using dnnl::memory;

/// A rank has one core, and a sum must not depend on a thread count. Which OpenMP library oneDNN
/// brings differs between distributions, so it is looked up and not linked.
void use_one_thread() {
  static auto* const set_threads =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  if (set_threads != nullptr) set_threads(1);
}

class OneDnnConv3 final : public Conv3 {
 public:
  explicit OneDnnConv3(const Features& features) {
    use_one_thread();
    const auto channels = static_cast<memory::dim>(features.channels);
    const auto type = memory::data_type::f32;
    image_ = {{1, channels, static_cast<memory::dim>(features.rows),
               static_cast<memory::dim>(features.columns)},
              type,
              memory::format_tag::nhwc};
    kernel_ = {{channels, channels, 3, 3}, type, memory::format_tag::hwio};
    const memory::desc any({channels, channels, 3, 3}, type, memory::format_tag::any);
    const memory::dims one{1, 1};
    const auto direct = dnnl::algorithm::convolution_direct;
    const auto training = dnnl::prop_kind::forward_training;
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::convolution_forward::primitive_desc ahead(engine_, training, direct, image_, any,
                                                          image_, one, one, one);
    const dnnl::convolution_backward_data::primitive_desc to_input(engine_, direct, image_, any,
                                                                   image_, one, one, one, ahead);
    const dnnl::convolution_backward_weights::primitive_desc to_weights(
        engine_, direct, image_, any, image_, one, one, one, ahead);
#else
    const dnnl::convolution_forward::primitive_desc ahead(
        {training, direct, image_, any, image_, one, one, one}, engine_);
    const dnnl::convolution_backward_data::primitive_desc to_input(
        {direct, image_, any, image_, one, one, one}, engine_, ahead);
    const dnnl::convolution_backward_weights::primitive_desc to_weights(
        {direct, image_, any, image_, one, one, one}, engine_, ahead);
#endif
    ahead_ = {dnnl::convolution_forward(ahead), memory(ahead.weights_desc(), engine_)};
    to_input_ = {dnnl::convolution_backward_data(to_input),
                 memory(to_input.weights_desc(), engine_)};
    to_weights_ = {dnnl::convolution_backward_weights(to_weights),
                   memory(to_weights.diff_weights_desc(), engine_)};
  }

  void forward(View weights, View in, MutableView out) override {
    use_one_thread();
    reorder(wrap(kernel_, weights), ahead_.weights);
    ahead_.primitive.execute(stream_, {{DNNL_ARG_SRC, wrap(image_, in)},
                                       {DNNL_ARG_WEIGHTS, ahead_.weights},
                                       {DNNL_ARG_DST, wrap(image_, out)}});
    stream_.wait();
  }

  void backward(View weights, View in, View out_gradient, MutableView weight_gradient,
                MutableView in_gradient) override {
    const memory change = wrap(image_, out_gradient);
    to_weights_.primitive.execute(stream_, {{DNNL_ARG_SRC, wrap(image_, in)},
                                            {DNNL_ARG_DIFF_DST, change},
                                            {DNNL_ARG_DIFF_WEIGHTS, to_weights_.weights}});
    reorder(to_weights_.weights, wrap(kernel_, weight_gradient));
    if (in_gradient.size != 0) {
      reorder(wrap(kernel_, weights), to_input_.weights);
      to_input_.primitive.execute(stream_, {{DNNL_ARG_DIFF_DST, change},
                                            {DNNL_ARG_WEIGHTS, to_input_.weights},
                                            {DNNL_ARG_DIFF_SRC, wrap(image_, in_gradient)}});
    }
    stream_.wait();
  }

 private:
  /// Each pass wants its weights in a layout of its own.
  struct Pass {
    dnnl::primitive primitive;
    memory weights;
  };

  [[nodiscard]] memory wrap(const memory::desc& layout, View values) const {
    return {layout, engine_, const_cast<std::byte*>(values.bytes)};
  }
  void reorder(memory from, memory to) { dnnl::reorder(from, to).execute(stream_, from, to); }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  memory::desc image_;
  memory::desc kernel_;
  Pass ahead_;
  Pass to_input_;
  Pass to_weights_;
};

}  // namespace

std::unique_ptr<Conv3> make_onednn_conv3(const Features& features) {
  return std::make_unique<OneDnnConv3>(features);
}

}  // namespace psgd
