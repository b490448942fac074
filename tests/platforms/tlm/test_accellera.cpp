// Kernels against targets that we did not write: the examples of Accellera's SystemC.
#include "rig.hpp"

#ifdef HD_HAS_ACCELLERA
#include <at_target_1_phase.h>
#include <at_target_2_phase.h>
#include <at_target_4_phase.h>
#include <at_target_ooo_2_phase.h>
#include <lt_dmi_target.h>
#include <lt_synch_target.h>
#include <lt_target.h>

namespace
{

// They refuse their own last byte, have neither byte enables nor debug transport, and warn of that.
template <class Target, class... More> void compute_with(heddle::config settings, More... more)
{
    rig r("soc", settings.set("bus.debug", "false"), start_and_compute);
    Target target("target", 1, "socket", window_size + 4, 4, sc_time(2, SC_NS), sc_time(50, SC_NS),
                  sc_time(30, SC_NS), more...);
    r.gpu.memory.bind(target.m_memory_socket);
    rig::run_all();
    CHECK_EQUAL(rig::warnings(), "");
}

template <class Target> void completing_early()
{
    compute_with<Target>(small_gpu().set("bus.early_completion", "true"));
}

template <class Target> void with_end_resp()
{
    compute_with<Target>(small_gpu());
}

template <class Target> void loosely()
{
    compute_with<Target>(small_gpu().set("bus.timing", "loose"));
}

// It grants pointers from 5 to 25 us, in the middle of the kernel, and then takes them back.
void loosely_with_dmi()
{
    tlm::tlm_global_quantum::instance().set(sc_time(500, SC_NS));
    compute_with<lt_dmi_target>(small_gpu().set("bus.timing", "loose"), sc_time(5, sc_core::SC_US),
                                sc_time(20, sc_core::SC_US));
}

} // namespace

std::vector<test_case> accellera_cases()
{
    return {CASE(completing_early<at_target_1_phase>),
            CASE(completing_early<at_target_2_phase>),
            CASE(completing_early<at_target_4_phase>),
            CASE(completing_early<at_target_ooo_2_phase>),
            CASE(with_end_resp<lt_target>),
            CASE(with_end_resp<at_target_1_phase>),
            CASE(with_end_resp<at_target_2_phase>),
            CASE(with_end_resp<at_target_4_phase>),
            CASE(with_end_resp<at_target_ooo_2_phase>),
            CASE(loosely<lt_target>),
            CASE(loosely<lt_synch_target>),
            CASE(loosely<at_target_4_phase>),
            CASE(loosely_with_dmi)};
}
#else
std::vector<test_case> accellera_cases()
{
    std::cout << "skipped: Accellera's examples were not found; install libsystemc-doc\n";
    return {};
}
#endif
