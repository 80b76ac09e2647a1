! Counts what it takes to fill 64 MiB, with whichever of three events this machine has.
!
!     gfortran $(pkg-config --variable=includedir papi)/papi.f90 count.f90 $(pkg-config --libs papi)
program count
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use papi
  implicit none

  character(*), parameter :: wanted(3) = [character(18) :: 'perf::PAGE-FAULTS', 'perf::TASK-CLOCK', 'PAPI_TOT_INS']
  character(18) :: added(3)
  integer(int64) :: counts(3)
  real(real64), allocatable, volatile :: field(:)
  integer :: set = PAPI_NULL, check, events = 0, i

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  call need(check)
  call PAPIF_create_eventset(set, check)
  call need(check)
  do i = 1, size(wanted)
    call PAPIF_add_named_event(set, wanted(i), check)
    if (check == PAPI_OK) then
      events = events + 1
      added(events) = wanted(i)
    else
      call PAPIF_perror('left out')
    end if
  end do

  allocate (field(8 * 1024 * 1024))
  call PAPIF_start(set, check)
  call need(check)
  field = 1
  call PAPIF_stop(set, counts, check)
  call need(check)

  print '(a, i13)', (added(i), counts(i), i = 1, events)

contains

  subroutine need(status)
    integer, intent(in) :: status
    character(PAPI_HUGE_STR_LEN) :: why
    if (status >= 0) return
    call papirusf_last_error(why)
    write (error_unit, '(a)') trim(why)
    error stop
  end subroutine

end program
