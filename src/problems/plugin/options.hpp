#pragma once

#include "kind/kind.hpp"

namespace psgd {

struct PluginOptions : KindOptions {
  explicit PluginOptions(Choices& choices);

  std::filesystem::path library;
  Values own;  ///< those of `[problem.options]`, without that prefix
};

std::vector<Option> plugin_options();

constexpr const char* outputs_key = "output.options";

}  // namespace psgd
