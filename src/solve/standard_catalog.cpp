#include "automatic/automatic.hpp"
#include "deblur/kind.hpp"
#include "descent/methods.hpp"
#include "direct/methods.hpp"
#include "full_steps/full_steps.hpp"
#include "function/kind.hpp"
#include "generators/priors.hpp"
#include "linear/kind.hpp"
#include "network/kind.hpp"
#include "plugin/kind.hpp"
#include "row_steps/methods.hpp"
#include "solve/catalog.hpp"
#include "tomography/kind.hpp"
#include "variation/variation.hpp"

namespace psgd {

Catalog::Entries Catalog::standard_entries() {
  return {.kinds = {linear_kind(), network_kind(), tomography_kind(), deblur_kind(), plugin_kind(),
                    function_kind()},
          .methods = {auto_method(), psgd_method(), plw_method(), plwk_method(), sgd_method(),
                      landweber_method(), landweber_kaczmarz_method(), qr_method(), lm_method(),
                      cg_method(), lbfgs_method(), primal_dual_method()},
          .priors = {tv_prior(), relu_prior(), unet_prior()}};
}

const Catalog& Catalog::standard() {
  static const Catalog catalog(standard_entries());
  return catalog;
}

}  // namespace psgd
