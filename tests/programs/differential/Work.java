/** Collections, exceptions and a null check that faults, in code that gets compiled. */
public class Work {
    static Object last;

    static int length(int[] array) {
        return array.length;
    }

    public static void main(String[] arguments) throws Exception {
        long total = 0;

        for (int i = 1; i <= 200000; i++) {
            try {
                last = new int[i % 50];
                total += length(i % 50000 == 0 ? null : (int[]) last);
            } catch (NullPointerException error) {
                total++;
            }
        }
        Thread thread = new Thread(System::gc);
        thread.start();
        thread.join();
        System.out.println(total);
    }
}
