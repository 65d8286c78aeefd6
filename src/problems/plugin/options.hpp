#pragma once

#include "kind/kind.hpp"

namespace psgd {

struct PluginOptions : KindOptions {
  explicit PluginOptions(Choices& choices);

  std::filesystem::path library;
  Values own;  ///< those of `[problem.options]`, without that prefix
};

std::vector<Option> plugin_options();

bool is_output_option(const Job& job, const std::string& key);

}  // namespace psgd
