foreach(origin prefix package rpm library clone)
    ulmt_script_test(install.${origin} COMMAND install_and_run.sh ${origin} TIMEOUT 1800
                     NO_SANITIZERS "users install the ordinary build")
endforeach()

ulmt_script_test(install.subproject COMMAND subproject.sh TIMEOUT 1800 NO_SANITIZERS "it makes its own build")
ulmt_script_test(install.refusals COMMAND refusals.sh NO_SANITIZERS "it builds nothing")

# The same jobs from the build tree, which shows that they need libulmt.
ulmt_program(install_job SOURCES consumer/main.c consumer/job.c)
ulmt_test(install.job PROGRAM install_job FEATURE STATS "preemptions>0")
ulmt_test(install.job_without_preemption PROGRAM install_job ARGS --no-preemption FEATURE ENV ULMT_TIED=relaxed)
