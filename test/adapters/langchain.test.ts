import { contract } from "./contract.ts";
import * as driver from "./drivers/langchain.ts";

contract(driver);
