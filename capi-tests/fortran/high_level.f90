! Calls each region, rate and counter-array routine, on the model of Sapphire Rapids.
program high_level
  use support
  implicit none
  character(4000) :: totals

  integer(c_long_long) :: values(2), total, reference, core
  real :: real_time, cpu_time, rate
  character(40) :: region = 'solver'
  real(c_double) :: so_far
  integer :: round, set

  do round = 1, 2
    call PAPIF_ipc(real_time, cpu_time, total, rate, check); call ok('ipc')
    call compute()
  end do
  call expect(total == 1000000 .and. abs(rate - 0.5) < 1e-6 .and. real_time > 0, 'instructions per cycle')
  call PAPIF_rate_stop(check); call ok('rate_stop')

  do round = 1, 2
    call PAPIF_epc(PAPI_BR_INS, real_time, cpu_time, reference, core, total, rate, check); call ok('epc')
    call compute()
  end do
  call expect(total == 5000 .and. core == 2000000 .and. abs(rate - 0.0025) < 1e-6, 'branches per cycle')
  call PAPIF_rate_stop(check)

  do round = 1, 2
    call PAPIF_flops_rate(PAPI_DP_OPS, real_time, cpu_time, total, rate, check); call ok('flops_rate')
    call compute()
  end do
  call expect(total == 4000, 'operations')
  call PAPIF_rate_stop(check)

  do round = 1, 2
    call PAPIF_flips_rate(PAPI_FP_INS, real_time, cpu_time, total, rate, check); call ok('flips_rate')
    call compute()
  end do
  call expect(total == 1000, 'instructions')
  call PAPIF_rate_stop(check)

  set = PAPI_NULL
  call PAPIF_create_eventset(set, check); call ok('create_eventset')
  call PAPIF_add_named_event(set, 'metric:::ipc', check); call ok('add_named_event')
  call PAPIF_start(set, check); call ok('start')
  call compute()
  call PAPIF_stop(set, values, check); call ok('stop')
  call expect(abs(transfer(values(1), 1.0d0) - 0.5) < 1e-6, 'a metric')

  do round = 1, 2
    call PAPIF_flops(real_time, cpu_time, total, rate, check); call ok('flops')
    call compute()
  end do
  call expect(total == 4000, 'operations, the old way')
  call PAPIF_rate_stop(check)

  do round = 1, 2
    call PAPIF_flips(real_time, cpu_time, total, rate, check); call ok('flips')
    call compute()
  end do
  call expect(total == 1000, 'instructions, the old way')
  call PAPIF_rate_stop(check)

  call PAPIF_num_counters(check)
  call expect(check >= 8, 'num_counters')
  call PAPIF_start_counters([PAPI_TOT_INS, PAPI_BR_INS], 2, check); call ok('start_counters')
  call compute()
  call PAPIF_read_counters(values, 2, check)
  call expect(all(values == [1000000, 5000]), 'read_counters')
  call compute()
  call PAPIF_accum_counters(values, 2, check)
  call expect(all(values == [2000000, 10000]), 'accum_counters')
  call compute()
  call PAPIF_stop_counters(values, 2, check)
  call expect(all(values == [1000000, 5000]), 'stop_counters')

  call PAPIF_hl_region_begin(region, check); call ok('hl_region_begin')
  call compute()
  call PAPIF_hl_read('solver', check); call ok('hl_read')
  call compute()
  call PAPIF_hl_region_end('solver ', check); call ok('hl_region_end')
  call PAPIF_hl_stop(check); call ok('hl_stop')
  call papirusf_hl_total(region, 'PAPI_TOT_INS ', so_far, check); call ok('hl_total')
  call expect(nint(so_far) == 2000000, 'the total so far')
  call papirusf_hl_totals(totals, check); call ok('hl_totals')
  call expect(index(totals, '"value":2000000}') > 0, 'all totals so far')
  call papirusf_hl_totals(totals(1:20), check)
  call expect(check == PAPI_EINVAL .and. totals(1:20) == '', 'totals that do not fit')
  call papirusf_hl_reset('never begun', check); call ok('hl_reset')
  call papirusf_hl_save(check); call ok('hl_save')
  call papirusf_hl_finish(check); call ok('hl_finish')
end program
