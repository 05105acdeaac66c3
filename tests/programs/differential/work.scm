;; Allocation in a hot loop, and a continuation that is entered again.
(define (build n list) (if (= n 0) list (build (- n 1) (cons (vector n) list))))
(define again #f)
(define rounds 0)
(let ((size (length (build 30000 (call/cc (lambda (k) (set! again k) '()))))))
  (set! rounds (+ rounds 1))
  (if (< rounds 3) (again '(1)) (display size)))
