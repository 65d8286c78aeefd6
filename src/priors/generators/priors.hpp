#pragma once

#include <filesystem>

#include "prior/prior.hpp"

// Priors that make the unknown the output of an untrained network (Jahn and Jin, 2023).
namespace psgd {

Prior relu_prior();
Prior unet_prior();

/// Throws unless the job's prior can be pretrained.
void require_pretrainable(const Job& job);

/// Learns a subspace for the job's prior, and writes it to `file`. The draft's data is replaced.
void pretrain_to_file(Choices& choices, Draft& draft, Collective& collective, std::size_t steps,
                      const std::filesystem::path& file,
                      const std::function<void(const std::string&)>& say);

}  // namespace psgd
