import { contract } from "./contract.ts";
import * as driver from "./drivers/mastra.ts";

contract(driver);
