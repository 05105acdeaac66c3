module grid
contains
  subroutine Relax(total)
    integer, intent(inout) :: total
    call smooth(1)
    call smooth(2)
  contains
    subroutine smooth(step)
      integer, intent(in) :: step
      total = total + step
    end subroutine
  end subroutine
end module

subroutine SOLVE(total)
  integer, intent(inout) :: total
  total = total - 3
end subroutine

program demo
  use grid
  integer :: total = 0
  call relax(total)
  call solve(total)
  if (total /= 0) stop 1
end program
